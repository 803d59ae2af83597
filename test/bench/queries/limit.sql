-- Are there a thousand returns with a note to read? Which rows a LIMIT takes is open, so they are only counted.
SELECT count(*) AS found
FROM (SELECT order_id FROM orders WHERE status = 'returned' AND note IS NOT NULL LIMIT 1000) AS some_returns
