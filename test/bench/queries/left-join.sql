-- How many customers have had no delivery, how many one, and so on.
SELECT deliveries, count(*) AS customers
FROM (
  SELECT c.customer_id, count(o.order_id) AS deliveries
  FROM customers c
  LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.status = 'delivered'
  GROUP BY c.customer_id
) AS per_customer
GROUP BY deliveries
ORDER BY deliveries
