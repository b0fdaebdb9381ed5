-- A login that can only read one table of a MariaDB or MySQL historian. Change the names, the host and the password.

CREATE USER 'cellwatch'@'cellwatch-host' IDENTIFIED BY 'change me' WITH MAX_USER_CONNECTIONS 3;
GRANT SELECT ON plant.pot_daily TO 'cellwatch'@'cellwatch-host';

-- Optional: spares the historian a scan at each sync.
CREATE INDEX pot_daily_by_date ON plant.pot_daily (report_date);
