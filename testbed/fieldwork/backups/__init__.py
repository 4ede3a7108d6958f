"""Backups of a study: their file, making one, and restoring one."""

from testbed.fieldwork.backups.making import back_up
from testbed.fieldwork.backups.restoring import restore

__all__ = ["back_up", "restore"]
