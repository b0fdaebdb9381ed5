-- A login that can only read one table of an Oracle historian. Not run against Oracle.
-- Change the names and the password. READ, unlike SELECT, does not allow locking rows.

CREATE USER cellwatch IDENTIFIED BY "change me";
GRANT CREATE SESSION TO cellwatch;
GRANT READ ON plant.pot_daily TO cellwatch;

-- Optional: spares the historian a scan at each sync.
CREATE INDEX plant.pot_daily_by_date ON plant.pot_daily (report_date);
