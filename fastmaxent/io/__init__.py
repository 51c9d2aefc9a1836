"""Reading data files, and saving models."""

from ..data.blocks import Blocks
from .dataset import Dataset
from .events import read_events
from .source import FileError
from .svmlight import read_svmlight
from .tables import read_table

__all__ = ["Blocks", "Dataset", "FileError", "read_events", "read_svmlight", "read_table"]
