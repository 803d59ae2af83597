-- Urgent orders that took more than five days to ship.
SELECT order_id, ordered_at, shipped_on, note
FROM orders
WHERE lower(note) LIKE '%urgent%' AND shipped_on > CAST(ordered_at AS DATE) + 5
