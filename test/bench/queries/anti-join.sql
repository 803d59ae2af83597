-- A mailing list of those who have not ordered since June 2025.
SELECT customer_id, name, email
FROM customers c
WHERE email IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id AND o.ordered_at >= DATE '2025-07-01')
