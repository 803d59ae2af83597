-- What discounts cost, by year, channel and status. Every item meets its order.
SELECT year(o.ordered_at) AS year, o.channel, o.status, sum(i.quantity) AS units,
  sum(i.quantity * i.unit_price * i.discount) AS given_away
FROM orders o
JOIN items i ON i.order_id = o.order_id
GROUP BY ALL
