-- What businesses bought in 2025, by country and category.
SELECT c.country, p.category, sum(i.quantity * i.unit_price * (1 - coalesce(i.discount, 0))) AS revenue,
  sum(i.quantity * p.weight_kg) AS weight_kg
FROM items i
JOIN orders o ON o.order_id = i.order_id
JOIN customers c ON c.customer_id = o.customer_id
JOIN products p ON p.product_id = i.product_id
WHERE c.segment = 'business' AND o.ordered_at >= DATE '2025-01-01'
GROUP BY c.country, p.category
