-- What have we sold in all?
SELECT count(*) AS lines_sold, sum(quantity) AS units, sum(quantity * unit_price) AS list_value,
  avg(discount) AS mean_discount, max(unit_price) AS highest_price
FROM items
