-- Do those who refer others also return more?
SELECT
  CASE WHEN customer_id IN (SELECT referred_by FROM customers WHERE referred_by IS NOT NULL) THEN 'referrer' ELSE 'other' END AS kind,
  count(*) AS orders, count(*) FILTER (WHERE status = 'returned') AS returned
FROM orders
GROUP BY kind
