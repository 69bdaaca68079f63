-- Reporting on an event log: text keys, string functions, sorting and windows.
CREATE TABLE events (path TEXT, at INTEGER, cost REAL, PRIMARY KEY (path, at)) WITHOUT ROWID;
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO events
SELECT printf('/shop/%d/item-%x', i * 13 % 97, i * 7919 % 1009), i, i * 37 % 1013 / 8.0 FROM n;
SELECT substr(path, 1, 8) AS prefix, count(DISTINCT path), round(avg(cost), 3) FROM events
GROUP BY prefix ORDER BY prefix LIMIT 5;
SELECT count(*) FROM events WHERE path LIKE '%item-1%' AND upper(path) GLOB '*SHOP/[1-4]*';
SELECT max(running) FROM
  (SELECT sum(cost) OVER (PARTITION BY path ORDER BY at ROWS 3 PRECEDING) AS running FROM events);
SELECT path, at FROM events ORDER BY cost DESC, replace(path, 'item', ''), at LIMIT 5 OFFSET 30000;
