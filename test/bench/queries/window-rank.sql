-- The ten best sellers of each category.
SELECT category, place, name, revenue
FROM (
  SELECT p.category, p.name, sum(i.quantity * i.unit_price) AS revenue,
    rank() OVER (PARTITION BY p.category ORDER BY sum(i.quantity * i.unit_price) DESC) AS place
  FROM items i
  JOIN products p ON p.product_id = i.product_id
  GROUP BY p.category, p.name
) AS ranked
WHERE place <= 10
ORDER BY category, place, name
