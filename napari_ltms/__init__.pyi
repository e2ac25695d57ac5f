from .errors import LtmsError as LtmsError
