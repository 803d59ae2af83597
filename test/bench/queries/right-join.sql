-- Each product's sales in bulk, with the products that had none.
SELECT p.product_id, p.name, p.brand, coalesce(sum(i.quantity), 0) AS units
FROM items i
RIGHT JOIN products p ON p.product_id = i.product_id AND i.quantity >= 4
GROUP BY p.product_id, p.name, p.brand
