-- Customers won, lost and kept from 2024 to 2025.
WITH earlier AS (
  SELECT customer_id, sum(total) AS spent FROM orders
  WHERE year(ordered_at) = 2024 AND customer_id IS NOT NULL GROUP BY customer_id
), later AS (
  SELECT customer_id, sum(total) AS spent FROM orders
  WHERE year(ordered_at) = 2025 AND customer_id IS NOT NULL GROUP BY customer_id
)
SELECT CASE WHEN e.customer_id IS NULL THEN 'won' WHEN l.customer_id IS NULL THEN 'lost' ELSE 'kept' END AS outcome,
  count(*) AS customers, sum(coalesce(l.spent, 0) - coalesce(e.spent, 0)) AS growth
FROM earlier e
FULL JOIN later l ON l.customer_id = e.customer_id
GROUP BY ALL
