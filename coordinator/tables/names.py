"""The usual names of columns, compared without case, accents, spaces or units."""

import re
import unicodedata
from functools import lru_cache

LAT = ("lat", "latitude", "breite", "breitengrad", "latitud", "latitudine", "breedtegraad", "latdd")
LON = (
    "lon",
    "longitude",
    "lng",
    "long",
    "lange",
    "laenge",
    "langengrad",
    "laengengrad",
    "longitud",
    "longitudine",
    "lengtegraad",
    "londd",
)
EAST = ("x", "easting", "east", "xcoord", "coordx", "pointx", "rechtswert", "utmx", "xkoord")
NORTH = ("y", "northing", "north", "ycoord", "coordy", "pointy", "hochwert", "utmy", "ykoord")
POSITION = (
    "geopoint2d",
    "geopoint",
    "position",
    "latlon",
    "latlong",
    "latlng",
    "coordinates",
    "wkt",
    "geometry",
    "geom",
    "thegeom",
    "geoshape",
    "shape",
    "location",
)
VALUE = ("value", "count", "counts", "volume", "flow", "aadt", "aadf")
SITE = (
    "sensor_id",
    "siteid",
    "site",
    "sensor",
    "stationid",
    "counterid",
    "detectorid",
    "locationid",
    "countpointid",
)
TIME = (
    "time",
    "timestamp",
    "datetime",
    "dateandtime",
    "starttime",
    "timestart",
    "zeitstempel",
    "timestamputc",
    "timeutc",
    "datetimeutc",
    "utc",
)
DATE = ("date", "datum", "fecha", "sensingdate")
HOUR = ("hour", "hourday", "hourofday", "stunde", "uhrzeit", "heure", "hora", "zeit")
ROAD_CLASS = (
    "highway",
    "roadclass",
    "fclass",
    "roadclassification",
    "functionalclass",
    "roadtype",
    "class",
    "frc",
)
STREET = ("street", "streetname", "roadname", "strasse", "strassenname", "rue", "calle")
DESCRIPTION = ("locationname", "sitename", "road", "location", "name", "description")
LANES = ("lanes", "numlanes", "lanecount", "numberoflanes")
MAXSPEED = ("maxspeed", "speedlimit", "postedspeed")
ONEWAY = ("oneway",)
BEARING = ("bearing", "heading", "azimuth")
DIRECTION = ("direction", "dir", "directionoftravel", "traveldirection")
KNOWN = (*LAT, *LON, *EAST, *NORTH, *POSITION, *VALUE, *SITE, *TIME, *DATE, *HOUR, "nodeid")

_UNITS = re.compile(r"\(.*\)|\[.*\]|wgs[ _]?84|[ _]deg(rees)?$")


@lru_cache(2**16)
def plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if letter.isalnum())


def without_units(name: str) -> str:
    return plain(_UNITS.sub("", name.casefold().strip()))
