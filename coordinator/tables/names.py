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
    "wktgeom",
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
# Parts of a time. So short a name counts only if the cells fit it.
YEAR = (
    "year",
    "yr",
    "yyyy",
    "yy",
    "jahr",
    "annee",
    "ano",
    "anno",
    "jaar",
    "aar",
    "rok",
    "vuosi",
    "any",
)
MONTH = ("month", "mon", "mo", "monat", "mois", "mes", "mese", "maand", "m", "mm")
DAY = ("dayofmonth", "mdate", "mday", "day", "dd", "d", "tag", "jour", "dia", "giorno", "dag")
HOUR_PART = (*HOUR, "hh", "hr", "h", "hhmm", "ora", "uur", "hourending")
MINUTE = ("minute", "minuto", "min", "mn", "mi", "mm")
SECOND = ("second", "sekunde", "seconde", "sec", "ss")
# Words in a name.
START = {"start", "starting", "begin", "beginning", "from", "von", "beginn", "debut", "inicio"}
END = {"end", "ending", "endtime", "to", "until", "bis", "ende", "fin", "hasta", "eind"}
STATUS = {"status", "flag", "quality", "qc", "valid", "validity", "qualitat", "qualitaet"}
STATUS |= {"statut", "etat", "qualite", "estado", "stato", "comment", "note"}
# The words that label a total; and those, or any other summary, anywhere in a cell.
TOTAL = "total[es]?|totaal|sum|summe|somme|suma|gesamt|razem|celkem"
SUMMARY = (
    rf"(?:{TOTAL})\b|gesamt|yhteens|average|\bavg\b|\bmean\b|\bmedia|mittel|durchschnitt|"
    r"moyenne|promedio|gemiddeld|\bmax|\bmin(?:imum|\.)?$"
)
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
    """A name in lower case, without accents, spaces or punctuation, for comparing."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name.casefold()))


def words(name: str) -> list[str]:
    """The plain words of a name. `DateTimeFrom` has three, and so has `date_time_from`."""
    return [
        plain(each) for each in re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name))
    ]


def without_units(name: str) -> str:
    """The plain name, without a unit such as `(km/h)`, `[m]`, `WGS84` or `_deg`."""
    return plain(_UNITS.sub("", name.casefold().strip()))
