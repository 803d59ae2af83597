-- All orders, the largest first.
SELECT order_id, customer_id, ordered_at, status, total
FROM orders
ORDER BY total DESC, order_id
