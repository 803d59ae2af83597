-- Orders that are above the shop's average, and four times their customer's.
SELECT order_id, customer_id, total
FROM orders o
WHERE total > (SELECT avg(total) FROM orders)
  AND total > 4 * (SELECT avg(total) FROM orders own WHERE own.customer_id = o.customer_id)
