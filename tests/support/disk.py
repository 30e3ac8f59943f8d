"""Makes a desk's database refuse writes as it does on a full disk, with no need to be root."""

import contextlib
import resource

import psycopg

from tests.support.processes import family

# PostgreSQL cannot be told that its disk is full, so triggers raise the error that it would.
TRIGGERS = """
CREATE TABLE full_tables (pattern text);
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF EXISTS (SELECT FROM full_tables WHERE TG_TABLE_NAME ~ pattern) THEN
    RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
  END IF;
  RETURN NEW;
END $$;
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT tablename FROM pg_tables
    WHERE schemaname = 'public' AND tablename <> 'full_tables' LOOP
    EXECUTE format('CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON %I '
                   'FOR EACH ROW EXECUTE FUNCTION no_room()', name);
  END LOOP;
END $$;
"""


class Disk:
    """Make it before the desk's processes start."""

    def __init__(self, desk):
        self._desk = desk
        if desk.postgres:
            self._sql(TRIGGERS)

    @contextlib.contextmanager
    def full(self, *, nearly=False):
        """With `nearly`, there is still room for small rows, but not for a large state."""
        if self._desk.postgres:
            self._sql("INSERT INTO full_tables VALUES (%s)", "workflows_blob" if nearly else ".")
        else:
            written = (self._desk.data_dir / "hitl.sqlite3-wal").stat().st_size
            self._limit_files(written + 3_000_000 if nearly else 40_000)
        try:
            yield
        finally:
            if self._desk.postgres:
                self._sql("DELETE FROM full_tables")
            else:
                self._limit_files(resource.RLIM_INFINITY)

    def _limit_files(self, size):
        for each in self._desk.processes:
            for pid in family(each.pid) if each.running else ():
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def _sql(self, statement, *values):
        with psycopg.connect(self._desk.env["HITL_DATABASE_URL"], autocommit=True) as connection:
            connection.execute(statement, values or None)
