-- Each customer's lifetime value.
SELECT customer_id, count(*) AS orders, sum(total) AS spent, min(ordered_at) AS first_order, max(ordered_at) AS last_order
FROM orders
WHERE customer_id IS NOT NULL
GROUP BY customer_id
