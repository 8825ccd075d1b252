
// The map: its layers, times, marks and sections. Places are in the project's unit, from `map.origin`.

const SECTION_STEPS = 600, FRAME_MILLISECONDS = 180, TAP_PIXELS = 8;
const ZOOM_BUTTONS = [49, 120]; // the corner that they cover, which labels keep out of
const titleOf = ({ label, unit }) => (unit ? `${label} (${unit})` : label);

class MapView {
  constructor(map) {
    Object.assign(this, { map, canvas: byId("canvas"), layer: map.layers[0], view: 0, cut: null, pin: null, labelScale: 1 });
    this.#wireControls();
    this.#wirePointer();
    this.#resize();
    this.#choose();
    addEventListener("resize", () => this.canvas.clientWidth !== this.width && this.#resize());
    // Paper shrinks the map, so its labels are drawn larger for it.
    addEventListener("beforeprint", () => (this.labelScale = this.width / PAPER_WIDTHS[0], this.#paint()));
    addEventListener("afterprint", () => (this.labelScale = 1, this.#paint()));
  }

  /** Zoom to a place given in the project's coordinates, ring it and read it out. */
  visit(x, y) {
    this.pin = [x - this.map.origin[0], y - this.map.origin[1]];
    this.#look(this.pin, Math.max(this.zoom, 5 * this.fitted));
    this.pointer = this.#toPage(this.pin);
    byId("map").scrollIntoView({ behavior: "smooth" });
  }

  #find(input) {
    const place = numbersIn(input.value), { origin, size, unit } = this.map;
    const ranges = origin.map((low, axis) => `${"xy"[axis]} from ${fixed(low, 0)} to ${fixed(low + size[axis], 0)}`);
    const isInside = place.length === 2 && place.every((each, axis) => each >= origin[axis] && each <= origin[axis] + size[axis]);
    input.setCustomValidity(isInside ? "" : `Give ${ranges.join(", then ")}, in ${unit}.`);
    if (input.reportValidity()) this.visit(...place);
  }

  #resize() {
    const { canvas } = this, [across, up] = this.map.size;
    this.width = canvas.clientWidth || 1128;
    this.height = Math.round(clamp((this.width * up) / across, 260, 680));
    this.density = clamp(devicePixelRatio, 1.5, 2); // enough for paper
    canvas.width = this.width * this.density, canvas.height = this.height * this.density;
    this.fitted = Math.min((this.width - 24) / across, (this.height - 24) / up);
    this.#fit();
  }

  #fit() { this.#look(this.map.size.map(each => each / 2), this.fitted); }
  #toPage([x, y]) {
    return [this.width / 2 + (x - this.centre[0]) * this.zoom, this.height / 2 - (y - this.centre[1]) * this.zoom];
  }
  #toPlace(x, y) {
    return [this.centre[0] + (x - this.width / 2) / this.zoom, this.centre[1] - (y - this.height / 2) / this.zoom];
  }
  #pan(right, down) { this.#look(this.#toPlace(this.width / 2 + right, this.height / 2 + down), this.zoom); }

  #look(centre, zoom) {
    Object.assign(this, { centre, zoom, pixels: null });
    const length = roundStep((0.2 * this.width) / zoom), [label, bar] = byId("scale").children;
    label.textContent = `${fixed(length, decimalsFor(length))} ${this.map.unit}`;
    bar.style.width = `${(100 * length * zoom) / (0.2 * this.width)}%`;
    this.#redraw();
  }

  #magnify(factor, fixedPlace = this.centre) {
    const zoom = clamp(this.zoom * factor, this.fitted / 2, this.fitted * 2000);
    this.#look(fixedPlace.map((each, axis) => each + ((this.centre[axis] - each) * this.zoom) / zoom), zoom);
  }

  #choose(layer = this.layer, view = this.view) {
    Object.assign(this, { layer, view, colours: cellColours(this.map, layer, view), wetPart: layer.wetPart ?? this.map.wetPart });
    [...byId("layers").children].forEach((tab, i) => tab.setAttribute("aria-pressed", this.map.layers[i] === layer));
    byId("peak").setAttribute("aria-pressed", view === 0);
    if (view) byId("time").value = view;
    this.#drawLegend();
    this.#drawSection();
    this.#readAt(this.pointer);
    this.#redraw();
  }

  #redraw() {
    this.waiting ||= requestAnimationFrame(() => {
      this.waiting = 0;
      this.#paint();
      this.#readAt(this.pointer);
      document.body.dataset.drawn = "";
    });
  }

  #paint() {
    const { canvas, density, colours } = this, { width, height } = canvas, pen = canvas.getContext("2d");
    const [left, top] = this.#toPage([0, 0]), zoom = this.zoom * density;
    this.pixels ??= scan(this.map, [zoom, 0, 0, -zoom, left * density, top * density], width, height);
    const { under, ground } = this.pixels, image = pen.createImageData(width, height);
    const out = new Int32Array(image.data.buffer), showsMesh = byId("show-mesh").checked;
    const { map, view, wetPart } = this;
    for (let i = 0; i < out.length; i++) {
      const cell = under[i];
      if (cell < 0) continue;
      const isWet = !wetPart || valueAt(map, wetPart, view, cell) > dither(i % width, (i / width) | 0);
      out[i] = (isWet && colours[cell]) || ground[i];
      if (showsMesh && (cell !== under[i + 1] || cell !== under[i + width])) out[i] -= (out[i] >> 2) & 0x3f3f3f;
    }
    pen.putImageData(image, 0, 0);
    pen.setTransform(density * this.labelScale, 0, 0, density * this.labelScale, 0, 0);
    Object.assign(pen, { font: "600 11px system-ui, sans-serif", lineJoin: "round", lineCap: "round" });
    const taken = [];
    if (byId("show-marks").checked) for (const mark of this.map.marks) this.#drawMark(pen, mark, "#1d2733", taken);
    if (this.cut) this.#drawMark(pen, { label: "Section", points: this.cut }, "#d9622b", []);
    if (this.pin) this.#drawMark(pen, { label: "", points: [this.pin] }, "#b93325", [], 12);
  }

  /** A label is left out where it would cover one of those in `taken`. */
  #drawMark(pen, { label, points, isFaint }, colour, taken, radius = 3) {
    const path = new Path2D(), placed = points.map(point => this.#toPage(point).map(each => each / this.labelScale));
    const right = this.width / this.labelScale, bottom = this.height / this.labelScale;
    const [x, y] = placed[placed.length >> 1];
    placed.length > 1 ? placed.forEach(point => path.lineTo(...point)) : path.arc(x, y, radius, 0, 7);
    const strokes = isFaint ? [["#1d273350", 2], ["#ffffffe0", 1]] : [["#ffffffd0", 3.5], [colour, 1.4]];
    pen.setLineDash(isFaint ? [3, 5] : []);
    for (const [strokeStyle, lineWidth] of strokes) Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
    const width = pen.measureText(label).width + 10, top = clamp(y - 22, 2, bottom - 20);
    const edge = top < ZOOM_BUTTONS[1] ? right - ZOOM_BUTTONS[0] : right;
    const left = Math.max(2, x + width + 7 > edge ? Math.min(x - 7, edge) - width : x + 7);
    const covers = ([l, t, w]) => left < l + w && l < left + width && Math.abs(t - top) < 18;
    if (!label || x < 0 || x > right || y < 0 || y > bottom || taken.some(covers)) return;
    taken.push([left, top, width]);
    pen.beginPath();
    pen.roundRect(left, top, width, 17, 4);
    Object.assign(pen, { fillStyle: "#ffffffe6" }).fill();
    Object.assign(pen, { fillStyle: colour }).fillText(label, left + 5, top + 12.5);
  }

  #drawLegend() {
    const { colours, classes, isClipped, scale: [low, high] } = this.layer, when = this.map.views[this.view];
    const title = `${titleOf(this.layer)}${when && `, ${when}`}${isClipped ? "; some lies off this scale" : ""}`;
    const legend = byId("legend"), key = element(classes.length ? "ul" : "div");
    legend.replaceChildren(element("span", title), key);
    classes.forEach((name, i) => key.appendChild(element("li", name)).prepend(element("i", "", { background: colours[i] })));
    if (classes.length) return;
    key.before(element("i", "", { background: `linear-gradient(90deg, ${colours})` }));
    for (const [value, text] of ticks(low, high, 6)) {
      key.append(element("span", text, { left: `${(100 * (value - low)) / (high - low)}%` }));
    }
  }

  /** The water over the bed, if the map has levels, and then the chosen layer. */
  #drawSection() {
    const { map, cut, view } = this, figure = byId("section");
    const length = cut ? Math.hypot(cut[1][0] - cut[0][0], cut[1][1] - cut[0][1]) : 0;
    figure.hidden = !length;
    if (!length) return;
    const cells = [...cellsAlong(map, cut, SECTION_STEPS)];
    const along = (layer, at, style) => ({
      name: layer.label,
      style,
      points: cells.map((cell, i) => [((i + 0.5) * length) / SECTION_STEPS, cell < 0 ? null : valueAt(map, layer, at, cell)]),
    });
    const levels = map.layers.filter(layer => layer.isLevel);
    const ends = cut.map(point => `(${point.map((each, axis) => fixed(each + map.origin[axis], 1)).join("; ")})`);
    const [caption, ofLevels, ofLayer] = figure.children, { layer } = this, x = `Distance (${map.unit})`;
    caption.textContent = `Section from ${ends.join(" to ")} ${map.views[view]}`;
    ofLevels.hidden = !levels.length, ofLayer.hidden = layer.isLevel;
    const water = levels.map((each, i) => along(each, view, i ? "dashed" : "water"));
    drawChart(ofLevels, { x, y: `Level (${map.bed.unit})`, series: [...water, along(map.bed, 0, "ground")] });
    drawChart(ofLayer, { x, y: titleOf(layer), classes: layer.classes, series: [along(layer, view, "line")] });
  }

  /** Read out the cell at a point of the canvas, now and after each change. With no point, stop. */
  #readAt(pointer) {
    this.pointer = pointer;
    byId("hover").hidden = true;
    if (!pointer) return;
    const { map, density } = this, [x, y] = pointer;
    const cell = this.pixels?.under[Math.floor(y * density) * this.canvas.width + Math.floor(x * density)] ?? -1;
    if (cell < 0) return;
    const row = (layer, view) => {
      const value = valueAt(map, layer, view, cell), decimals = layer.unit === "%" ? 1 : Math.min(decimalsFor(layer.step), 3);
      if (value === null) return [];
      return [[layer.label, layer.classes[value - 1] ?? `${fixed(value, decimals)} ${layer.unit}`]];
    };
    const wet = map.layers.flatMap(layer => row(layer, this.view));
    if (this.colours[cell] && this.wetPart) wet.push(["Wet part", `${fixed(valueAt(map, this.wetPart, this.view, cell), 0)}%`]);
    const place = this.#toPlace(x, y).map((each, axis) => ["xy"[axis], fixed(each + map.origin[axis], decimalsFor(1 / this.zoom))]);
    Object.assign(byId("spot").style, { left: `${x}px`, top: `${y}px` });
    showTip(byId("hover"), [...(wet.length ? wet : [["Water", "none"]]), ...row(map.bed, 0), ...place], x, y, this.canvas);
  }

  #setCutting(isCutting) {
    this.canvas.classList.toggle("cutting", (this.isCutting = isCutting));
    byId("cut").setAttribute("aria-pressed", isCutting);
    byId("cut").textContent = isCutting ? "Drag across the map" : "Draw a section";
  }

  #setPlaying(isPlaying) {
    const next = () => this.#choose(this.layer, (this.view % (this.map.views.length - 1)) + 1);
    clearInterval(this.timer);
    this.timer = isPlaying ? setInterval(next, FRAME_MILLISECONDS) : 0;
    byId("play").setAttribute("aria-pressed", isPlaying);
  }

  #wireControls() {
    const { layers, views } = this.map, stopAt = view => (this.#setPlaying(false), this.#choose(this.layer, view));
    for (const layer of layers) byId("layers").appendChild(element("button", layer.label)).onclick = () => this.#choose(layer);
    byId("clock").hidden = views.length < 2;
    Object.assign(byId("time"), { max: views.length - 1, value: views.length - 1 });
    byId("time").oninput = byId("time").onclick = event => stopAt(Number(event.target.value));
    byId("peak").onclick = () => stopAt(this.view ? 0 : Number(byId("time").value));
    byId("play").onclick = () => this.#setPlaying(!this.timer);
    byId("cut").onclick = () => (this.cut = null, this.#setCutting(!this.isCutting), this.#choose());
    byId("show-marks").onchange = byId("show-mesh").onchange = () => this.#redraw();
    byId("place").oninput = event => event.target.setCustomValidity("");
    byId("place").onkeydown = event => void (event.key === "Enter" && this.#find(event.target));
    byId("zoom-in").onclick = () => this.#magnify(2);
    byId("zoom-out").onclick = () => this.#magnify(0.5);
    byId("zoom-fit").onclick = () => this.#fit();
    this.canvas.onkeydown = event => {
      const step = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] }[event.key];
      const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      if (step) this.#pan(...step), event.preventDefault();
      if (factor) this.#magnify(factor);
    };
  }

  #wirePointer() {
    const { canvas } = this, placeOf = event => this.#toPlace(event.offsetX, event.offsetY);
    let grabbed = null, pressed = null;
    canvas.onpointerdown = event => (canvas.setPointerCapture(event.pointerId), grabbed = placeOf(event), pressed = event);
    // A finger leaves as soon as it is lifted, so its read-out stays.
    canvas.onpointerleave = event => event.pointerType === "touch" || this.#readAt(null);
    canvas.ondblclick = event => this.#magnify(2, placeOf(event));
    canvas.onpointermove = event => {
      if (!grabbed) return this.#readAt([event.offsetX, event.offsetY]);
      this.#readAt(null);
      const place = placeOf(event);
      if (this.isCutting) this.cut = [grabbed, place], this.#redraw();
      else this.#look(this.centre.map((each, axis) => each + grabbed[axis] - place[axis]), this.zoom);
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      if (grabbed && Math.hypot(event.x - pressed.x, event.y - pressed.y) < TAP_PIXELS) this.#readAt([event.offsetX, event.offsetY]);
      grabbed = null;
      if (this.isCutting && this.cut) this.#setCutting(false), this.#drawSection();
    };
    // Until the map has been clicked, the wheel scrolls the page past it.
    canvas.onwheel = event => {
      if (document.activeElement !== canvas && !event.ctrlKey) return;
      event.preventDefault();
      this.#magnify(Math.exp(-0.003 * clamp(event.deltaY, -120, 120)), placeOf(event));
    };
  }
}
