-- The same as large-join.sql, as if the orders' numbers were in no order. The orders must be broadcast, or both tables exchanged.
SELECT year(o.ordered_at) AS year, o.channel, o.status, sum(i.quantity) AS units,
  sum(i.quantity * i.unit_price * i.discount) AS given_away
FROM orders o
JOIN items i ON -i.order_id = -o.order_id
GROUP BY ALL
