"""A solution's maps for one time, as files: pictures, rasters and the flood outline."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from thalweg.analysis import outline
from thalweg.analysis.basis import Basis, choose_basis
from thalweg.analysis.draping import Drape, volume_misfit
from thalweg.analysis.layers import TIMINGS, as_layer, cell_values, check_layer, layers_in
from thalweg.analysis.maps import map_figure, time_in_words
from thalweg.analysis.places import brief
from thalweg.analysis.runoff import least_flood, without_runoff
from thalweg.analysis.statistics import stored_index
from thalweg.analysis.timing import is_tracked
from thalweg.analysis.wet_area import wet_areas
from thalweg.errors import ConfigError, listing
from thalweg.formats import gis, ras
from thalweg.formats.staging import new_file
from thalweg.formats.tables import computed_by
from thalweg.model import Solution
from thalweg.model.arrays import Floats
from thalweg.units import Quantity

_SUFFIXES = {"png": ".png", "geotiff": ".tif", "gpkg": ".gpkg", "geojson": ".geojson"}
_OUTLINES = ("gpkg", "geojson")
_ROUNDING = 1e-3  # levels are stored in single precision
_SAME_AREA = 0.05
TABLES = "tables"  # in place of a terrain, it sets the project's own aside


@dataclass
class Maps:
    """The files that `make_maps` wrote, with metrics in the project's units."""

    files: list[Path]
    time: str
    crs: str | None  # its name
    metrics: dict[str, Quantity] = field(default_factory=dict)
    terrain_unit: str | None = None
    warnings: list[str] = field(default_factory=list)
    terrain: Path | None = None


def make_maps(
    solution: Solution,
    folder: Path | str,
    layers: Sequence[str] | None = None,
    formats: Sequence[str] | None = None,
    *,
    time: float | None = None,
    terrain: Path | str | None = None,
    terrain_unit: str | None = None,
    crs: str | None = None,
    pixel_size: float | None = None,
    min_depth: float | None = None,
) -> Maps:
    """Write flood maps of a solution, and return the files with their metrics and warnings.

    Args:
        solution: The result to map.
        folder: Where the files go. No existing file is replaced.
        layers: Any of "depth", "wse", "speed", "shear", "hazard", "arrival" and "duration". By default, all
            that suit the result.
        formats: Any of "png", "geotiff", "gpkg" and "geojson". By default, the first three.
        time: A stored time, in seconds. By default, each cell's peak is mapped.
        terrain: A GeoTIFF, VRT or Terrain.hdf to take depths from. A result is drawn on the terrain that
            its model was meshed from, or its HEC-RAS project's, unless this is another, or "tables" for its
            subgrid tables.
        terrain_unit: "m" or "ft", for the terrain's levels. By default, whichever fits the model's bed.
        crs: A code such as "EPSG:2965", WKT, or "unknown". By default, the project's.
        pixel_size: The width of a pixel, in the mesh's unit.
        min_depth: Cells with less water than this, in metres, are left off. By default 0.05 with rain.
    """
    index = None if time is None else stored_index(solution, time)
    path = solution.path
    project = partial(ras.project_terrain, path) if path and ras.is_result_file(path) else None
    basis = Basis() if terrain == TABLES else choose_basis(solution, terrain, terrain_unit, project)
    return Atlas(solution, index, layers, formats, basis, crs, pixel_size, min_depth).write(Path(folder))


class Atlas:
    """A set of maps to write. The constructor checks the choices of `make_maps` and names the files.

    `index` is the stored time, or None for the peak.
    """

    def __init__(
        self,
        solution: Solution,
        index: int | None,
        layers: Sequence[str] | None = None,
        formats: Sequence[str] | None = None,
        basis: Basis | None = None,
        crs: str | None = None,
        pixel_size: float | None = None,
        min_depth: float | None = None,
        checking: Callable[[str], AbstractContextManager[None]] = lambda choice: nullcontext(),
    ) -> None:
        self._least = least_flood(solution) if min_depth is None else min_depth
        with checking("min_depth"):
            if not 0 <= self._least < np.inf:
                raise ConfigError("the least depth must be finite, and not negative")
        self._whole, self._basis = solution, basis or Basis()
        self.solution, self.index = without_runoff(solution, self._least), index
        self.time = "peak" if index is None else time_in_words(solution, index)
        self.formats = list(dict.fromkeys(formats or ["png", "geotiff", "gpkg"]))
        has_layers = bool(set(self.formats) - set(_OUTLINES))
        self.layers = list(dict.fromkeys(layers or _usual_layers(solution, index))) if has_layers else []
        self.warnings = list(self._basis.warnings)
        self.crs: gis.Crs | None = None
        with checking("layers"):
            for name in self.layers:
                check_layer(solution, name, index)
        with checking("formats"):
            if unknown := set(self.formats) - set(_SUFFIXES):
                raise ConfigError(f"there is no format {listing(unknown)}; choose from {listing(_SUFFIXES)}")
        with checking("crs"):
            if crs or self._basis.given or self.formats != ["png"]:
                self._choose_crs(crs)
        with checking("pixel_size"):
            self.grid = self._basis.grid(solution.mesh, pixel_size)

    @property
    def names(self) -> dict[tuple[str, str], str]:
        """The file name for each layer, or the outline, and format."""
        when = f"_{self.time.replace(' ', '')}"
        return {
            (subject, format): f"{subject}{'' if subject in TIMINGS else when}{_SUFFIXES[format]}"
            for format in self.formats
            for subject in (["outline"] if format in _OUTLINES else self.layers)
        }

    def write(self, folder: Path) -> Maps:
        """Write every file into `folder`. None appears until all are complete."""
        paths = {key: folder / name for key, name in self.names.items()}
        drape, units = self._drape, self.solution.units
        crs_name, warnings = self.crs.name if self.crs else None, [*self.warnings, *self._caveats()]
        maps = Maps(list(paths.values()), self.time, crs_name, warnings=warnings)
        if drape and drape.terrain:
            maps.terrain, maps.terrain_unit = drape.terrain, drape.terrain_unit
        with ExitStack() as stack:
            drafts = {key: stack.enter_context(new_file(path)) for key, path in paths.items()}
            for name in self.layers:
                self._write_layer(name, drafts.get((name, "png")), drafts.get((name, "geotiff")), maps)
            volumes, areas = self.solution.mesh.storage_at(self._wse)
            peak = "peak_" if self.index is None else ""
            maps.metrics[f"{peak}wet_area"] = units.quantity(areas[~np.isnan(self._wse)].sum(), "area")
            if drape:
                maps.metrics["volume_in_cells"] = units.quantity(volumes.sum(), "volume")
                maps.metrics["volume_in_pixels"] = units.quantity(drape.volume, "volume")
            if outlines := {each: drafts["outline", each] for each in self.formats if each in _OUTLINES}:
                self._write_outline(outlines, maps)
        return maps

    def _choose_crs(self, asked: str | None) -> None:
        mesh = self.solution.mesh
        if asked and asked.strip().lower() != "unknown":
            self.crs = gis.read_crs(asked, mesh.unit)
        elif mesh.crs and not asked:
            try:
                self.crs = gis.read_crs(mesh.crs, mesh.unit)
            except ConfigError as error:
                raise ConfigError(
                    f"the project's CRS can't be used: {error}; give another, or 'unknown'"
                ) from error
        elif "geojson" in self.formats:
            raise ConfigError("GeoJSON is in longitude and latitude, so it needs a CRS; or ask for gpkg")
        elif self.formats != ["png"]:
            self.warnings.append(
                f"No CRS is known, so the files carry none: their coordinates are the mesh's, in {mesh.unit}."
            )

    @cached_property
    def _wse(self) -> Floats:
        return cell_values(self.solution, "wse", self.index)

    @cached_property
    def _drape(self) -> Drape | None:
        return self._basis.drape(self.solution, self.index, self.grid, self.crs)

    @property
    def _about(self) -> dict[str, str]:
        return {"model": self.solution.name, "engine": computed_by(self.solution), "time": self.time}

    def _write_layer(self, name: str, png: Path | None, geotiff: Path | None, maps: Maps) -> None:
        solution, grid = self.solution, self.grid
        values = cell_values(solution, name, self.index)
        layer = as_layer(solution, name, values, self.index)
        if not np.isnan(values).all():
            largest = Quantity(float(np.nanmax(layer.values)), layer.unit or "1")
            maps.metrics[f"max_{name}"] = largest
            if self._drape:
                layer = as_layer(solution, name, self._drape.pixel_values(name, values), self.index)
                # Tilted water, and the timing of higher ground, show only in the pixels.
                if (self._basis.own or name in TIMINGS) and not np.isnan(layer.values).all():
                    maps.metrics[f"max_{name}"] = replace(largest, value=float(np.nanmax(layer.values)))
                elif (above := layer.values > largest.value + _ROUNDING).any():
                    maps.warnings.append(
                        f"Where the terrain is below the model's bed, {name} reaches "
                        f"{Quantity(float(layer.values[above].max()), largest.unit)}: {above.sum():,} "
                        f"pixels are above the cells' maximum, {largest}."
                    )
        is_draped = layer.values.ndim == 2
        if png:
            map_figure(solution, layer, self.index, self._drape if is_draped else None, self._least).save(png)
        if geotiff:
            pixels = layer.values if is_draped else grid.paint(layer.values)
            about = self._about | {"label": layer.label, "unit": layer.unit}
            palette = layer.colours if layer.classes else ()
            gis.write_geotiff(geotiff, pixels, grid.corner, grid.pixel_size, self.crs, about, palette)
            maps.metrics["pixel_size"] = Quantity(grid.pixel_size, solution.mesh.unit)

    def _write_outline(self, paths: dict[str, Path], maps: Maps) -> None:
        mesh, units = self.solution.mesh, self.solution.units
        if self._drape:
            polygons = outline.outline_of_pixels(self.grid, self._drape.wet)
        else:
            polygons = outline.outline_of_cells(mesh, ~np.isnan(self._wse))
        areas = np.array([each.area for each in polygons]) * mesh.unit_size**2 / units.size("area")
        maps.metrics["outline_area"] = Quantity(float(areas.sum()), units.unit("area"))
        about = {"area_unit": units.unit("area")} | self._about
        for format, path in paths.items():
            gis.write_outline(path, format, polygons, areas, self.crs, about)

    def _caveats(self) -> Iterator[str]:
        solution, is_wet = self.solution, ~np.isnan(self._wse)
        yield from solution.all_warnings
        if not is_wet.any():
            yield "Every cell is dry, so the maps are empty."
        if self.index is None and not solution.steady:
            # The peaks of depth, of speed and of their product decide the hazard class, but not the shear.
            is_tracked = solution.strongest_flow() is not None
            is_sampled = {"shear": solution.peaks.shear is None, "hazard": not is_tracked}
            if sampled := [name for name in self.layers if is_sampled.get(name)]:
                also = " and each cell's strongest flow" if is_tracked else ""
                yield (
                    f"Peak {' and '.join(sampled)}: the worst of {len(solution.times):,} stored time(s)"
                    f"{also}. A worse moment between them may be missed."
                )
        if self._least:
            yield (
                f"Cells that hold only runoff, or water under {self._length(self._least)} deep, are left off "
                "the maps and their figures. Set min_depth to 0 to show them."
            )
        if set(self.layers) & set(TIMINGS):
            yield from self._timing_caveats()
        if self._basis.own and self._drape:
            yield from self._area_caveat(self._drape)
        if self._drape and self._drape.terrain:
            yield from self._drape.warnings
            if misfit := volume_misfit(self._drape):
                yield f"{misfit}."
        elif self._drape:
            yield from self._drape.warnings
            yield (
                "Without a terrain, each cell has the wet area and the depths of its subgrid table, but the "
                "water's place within the cell is an estimate. Give a terrain to place it."
            )
        if self._drape or "geotiff" in self.formats:
            is_seen = np.zeros(len(is_wet) + 1, bool)
            is_seen[self.grid.cell] = True
            if missed := int((is_wet & ~is_seen[:-1]).sum()):
                yield f"{missed:,} wet cell(s) fall between pixels; smaller pixels would show them."

    def _area_caveat(self, drape: Drape) -> Iterator[str]:
        mesh = self.solution.mesh
        level = wet_areas(mesh, self._wse)[~np.isnan(self._wse)].sum()
        shown = drape.wet.sum() * (self.grid.pixel_size * mesh.unit_size) ** 2
        if shown > (1 + _SAME_AREA) * level > 0:
            yield (
                f"The water is drawn sloping with the flow, and covers {shown / level - 1:.0%} more ground "
                "than the cells' level pools do. The ground is steep for cells of this size."
            )

    def _timing_caveats(self) -> Iterator[str]:
        solution = self._whole
        if solution.steady:
            yield (
                "The flow is steady, so arrival and duration count from the run's own start to its end, at "
                f"{time_in_words(solution, -1)}. They are those of a flow that is switched on at once. For a "
                "flood's, run its hydrograph."
            )
        if not is_tracked(solution):
            yield (
                f"Arrival and duration are interpolated between {len(solution.times):,} stored times, the "
                f"first at {time_in_words(solution, 0)}, since the engine did not track them. A flood that "
                "comes and goes between two of them is missed."
            )

    def _length(self, metres: float) -> str:
        return brief(self.solution.units.quantity(metres, "length"))


def _usual_layers(solution: Solution, index: int | None) -> list[str]:
    is_timed = (
        solution.steady is False and index is None and (len(solution.times) > 1 or is_tracked(solution))
    )
    return [*layers_in(solution), *(TIMINGS if is_timed else ())]
