-- Whom to win back: those who bought in 2023 and 2024 but not since, and those who sent back a large order.
(
  (
    SELECT customer_id FROM orders WHERE year(ordered_at) = 2023
    INTERSECT
    SELECT customer_id FROM orders WHERE year(ordered_at) = 2024
  )
  EXCEPT
  SELECT customer_id FROM orders WHERE year(ordered_at) = 2025
)
UNION
SELECT customer_id FROM orders WHERE status = 'returned' AND total > 1000
