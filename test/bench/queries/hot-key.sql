-- Revenue by country and by years as a customer. One customer has a tenth of the orders.
SELECT c.country, year(o.ordered_at) - year(c.signed_up_on) AS years, count(*) AS orders, sum(o.total) AS revenue
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
GROUP BY ALL
