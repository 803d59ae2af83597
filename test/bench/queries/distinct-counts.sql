-- Active customers and coupons in each quarter.
SELECT year(ordered_at) AS year, quarter(ordered_at) AS quarter, count(DISTINCT customer_id) AS customers,
  count(DISTINCT coupon) AS coupons, count(*) AS orders
FROM orders
GROUP BY ALL
ORDER BY year, quarter
