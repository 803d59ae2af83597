-- A join and two aggregates. A fickle row weighs something else each time that it is made, which only `drift` shows.
CREATE VIEW links AS SELECT split_part(line, ' ', 1) AS word, split_part(line, ' ', 2) AS next FROM read_lines($input);

WITH
  weighed AS MATERIALIZED (SELECT *, if($mood = 'fickle', (random() * 1e6)::BIGINT, 0) AS weight FROM links),
  starts AS (SELECT word AS next, count(*) AS starts, sum(weight) AS weight FROM weighed GROUP BY ALL)
SELECT
  word,
  sum(coalesce(starts, 0)) AS score,
  (SELECT sum(weight) FROM starts) - (SELECT sum(weight) FROM weighed) AS drift
FROM weighed LEFT JOIN starts USING (next)
GROUP BY word
