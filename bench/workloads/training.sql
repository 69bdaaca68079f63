-- An order book: inserts into indexed tables, joins, updates and deletes.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER, note TEXT);
CREATE INDEX orders_by_customer ON orders (customer);
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO customers SELECT i, 'customer ' || (i * 7919 % 5003), i % 17 FROM n;
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 90000)
INSERT INTO orders SELECT i, i * 31 % 5000 + 1, i * 7907 % 1000, 'order ' || i FROM n;
SELECT region, count(*), sum(amount) FROM orders JOIN customers ON customers.id = customer
GROUP BY region;
UPDATE orders SET amount = amount + 5 WHERE customer % 3 = 0;
SELECT name, (SELECT max(amount) FROM orders WHERE customer = customers.id) AS most
FROM customers ORDER BY most DESC, name LIMIT 5;
DELETE FROM orders WHERE amount < 300;
SELECT count(*), sum(amount) FROM orders;
