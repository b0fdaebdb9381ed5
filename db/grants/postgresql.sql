-- A login that can only read one table of a PostgreSQL historian. Change the names and the password.

CREATE ROLE cellwatch LOGIN PASSWORD 'change me' CONNECTION LIMIT 3;
ALTER ROLE cellwatch SET default_transaction_read_only = on;
GRANT CONNECT ON DATABASE plant TO cellwatch;
GRANT USAGE ON SCHEMA public TO cellwatch;
GRANT SELECT ON pot_daily TO cellwatch;

-- Optional: spares the historian a scan at each sync.
CREATE INDEX CONCURRENTLY pot_daily_by_date ON pot_daily (report_date);
