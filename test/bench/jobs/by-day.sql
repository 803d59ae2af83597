SELECT d.day, d.season, count(*) AS visits
FROM read_csv($visits, header = false,
  columns = { ip: 'VARCHAR', url: 'VARCHAR', day: 'VARCHAR', cents: 'BIGINT', agent: 'VARCHAR' }) v
JOIN read_csv($days, all_varchar = true) d USING (day)
GROUP BY ALL
