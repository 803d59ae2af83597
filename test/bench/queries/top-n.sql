-- The hundred most valuable lines.
SELECT order_id, line_number, product_id, quantity * unit_price AS list_value
FROM items
ORDER BY list_value DESC, order_id, line_number
LIMIT 100
