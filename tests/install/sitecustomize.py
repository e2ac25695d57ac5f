"""Watches a fresh process open its window, reports what it holds, and closes it.

Python imports this at start-up when this folder is on PYTHONPATH.
"""

import json
import os
import socket
import sys
import time
import traceback
from importlib import import_module
from threading import Thread

seen = {"network": []}


def audit(event, arguments):
    remote = event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6)
    if remote or event == "socket.getaddrinfo":
        seen["network"].append(repr(arguments))
        raise OSError("no network")
    if event == "import" and arguments[0].startswith(("PyQt6", "PySide6")):
        seen.setdefault("expat_before_qt", "pyexpat" in sys.modules)


def report():
    try:
        viewer, qtpy = sys.modules["napari"].current_viewer(), sys.modules["qtpy"]
        loop = qtpy.QtCore.QEventLoop()
        menu = viewer.window.plugins_menu
        menu.aboutToShow.emit()
        _, dock = viewer.window.add_plugin_dock_widget("napari-ltms", "Segment")
        viewer.window.add_plugin_dock_widget("napari-ltms", "Motion curves")
        while dock.workspace.jobs.busy:
            loop.processEvents(loop.ProcessEventsFlag.WaitForMoreEvents)
        document = dock.workspace.document
        seen.update(
            package=sys.modules["napari_ltms"].__file__,
            binding=qtpy.API_NAME,
            menu=[action.text() for action in menu.actions()],
            layers=[layer.name for layer in viewer.layers],
            labels=document and sorted(set(document.layer.data[-1].ravel().tolist())),
        )
        print(json.dumps(seen), flush=True)
        viewer.close()
        qtpy.QtCore.QCoreApplication.quit()
    except Exception:
        traceback.print_exc()
        os._exit(1)


def wait_for_the_event_loop():
    while True:
        time.sleep(0.1)
        application = getattr(sys.modules.get("qtpy.QtCore"), "QCoreApplication", None)
        if application and (running := application.instance()) and running.thread().loopLevel():
            break
    import_module("superqt").ensure_main_thread(report)()


sys.addaudithook(audit)
Thread(target=wait_for_the_event_loop, daemon=True).start()
