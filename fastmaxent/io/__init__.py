"""Reading data files, and saving models."""

from .dataset import Dataset
from .events import read_events
from .source import FileError
from .svmlight import read_svmlight
from .tables import read_table

__all__ = ["Dataset", "FileError", "read_events", "read_svmlight", "read_table"]
