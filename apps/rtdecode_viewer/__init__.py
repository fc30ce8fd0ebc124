"""The window. It draws what the library hands it, and holds no decoding logic."""

import os

os.environ["PYQTGRAPH_QT_LIB"] = "PyQt5"  # whatever other bindings are installed
