"""Run by the Python that has QGIS: opens each GeoPackage, draws it to a PNG, and describes it."""

import json
import sys

from qgis.core import (
    QgsApplication,
    QgsExpressionContextUtils,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize


def draw(layer, path):
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setOutputSize(QSize(1000, 800))
    settings.setExtent(layer.extent().buffered(layer.extent().width() / 20))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(path)


def colours(layer):
    """Of each row, or None if it is not drawn."""
    renderer, context, found = layer.renderer().clone(), QgsRenderContext(), []
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        symbol = renderer.symbolForFeature(feature, context)
        found.append(symbol.color().name() if symbol else None)
    renderer.stopRender(context)
    return found


def described(path):
    layer = QgsVectorLayer(path, "layer", "ogr")
    draw(layer, path + ".png")
    return {
        "crs": layer.crs().authid(),
        "renderer": layer.renderer().type(),
        "labels": [each.label() for each in layer.renderer().legendSymbolItems()],
        "fields": {each.name(): each.typeName() for each in layer.fields()},
        "colours": colours(layer),
    }


application = QgsApplication([], False)
application.initQgis()
print(json.dumps([described(path) for path in sys.argv[1:]]))
application.exitQgis()
