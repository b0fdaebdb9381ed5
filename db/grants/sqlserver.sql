-- A login that can only read one table of a SQL Server historian. Not run against SQL Server.
-- Change the names and the password. SQL Server has no read-only transactions, so these grants are the only guard.

CREATE LOGIN cellwatch WITH PASSWORD = 'change me';
USE plant;
CREATE USER cellwatch FOR LOGIN cellwatch;
GRANT SELECT ON dbo.pot_daily TO cellwatch;
ALTER ROLE db_denydatawriter ADD MEMBER cellwatch;

-- Optional: spares the historian a scan at each sync.
CREATE INDEX pot_daily_by_date ON dbo.pot_daily (report_date);
