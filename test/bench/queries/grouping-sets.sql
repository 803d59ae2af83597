-- Revenue by channel and status, by coupon, and in all.
SELECT channel, status, coupon, grouping(coupon) AS is_any_coupon, count(*) AS orders, sum(total) AS revenue
FROM orders
GROUP BY GROUPING SETS ((channel, status), (channel), (coupon), ())
