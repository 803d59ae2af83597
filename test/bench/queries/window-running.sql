-- Each order with its customer's order before it, and their spending so far.
SELECT order_id, customer_id, lag(ordered_at) OVER history AS previous_order, sum(total) OVER history AS spent_so_far
FROM orders
WHERE customer_id IS NOT NULL
WINDOW history AS (PARTITION BY customer_id ORDER BY ordered_at, order_id)
