-- What became of the orders that had a deep discount on some item?
SELECT status, count(*) AS orders, avg(total) AS mean_total
FROM orders o
WHERE EXISTS (SELECT 1 FROM items i WHERE i.order_id = o.order_id AND i.discount >= 0.25)
GROUP BY status
