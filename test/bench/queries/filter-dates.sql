-- The large orders of one week.
SELECT order_id, customer_id, ordered_at, channel, total
FROM orders
WHERE ordered_at >= DATE '2024-11-25' AND ordered_at < DATE '2024-12-02' AND total > 200
