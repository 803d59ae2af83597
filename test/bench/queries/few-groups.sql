-- Sales by month and channel.
SELECT CAST(date_trunc('month', ordered_at) AS DATE) AS month, channel, count(*) AS orders, sum(total) AS revenue,
  stddev_samp(total) AS spread, count(coupon) AS with_coupon
FROM orders
WHERE status <> 'cancelled'
GROUP BY ALL
ORDER BY month, channel
