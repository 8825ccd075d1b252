"""The compound channel with a road across it, whose opening is the channel and 10 m of the left overbank."""

from tests.cases import compound

AT = 400  # m downstream, where the bed is at 99.6 m


def write_model(
    folder, low_chord=105.0, deck=106.0, angle=0.0, turned=False, pier="", more="", units="SI", end=70
):
    """The road is 8 m wide. `turned` draws the bridge from the left bank to the right. It ends at `end`."""

    def line(*places):
        return compound.placed(places, angle).tolist()

    def road(first, last):
        area = line([AT - 4, first], [AT + 4, first], [AT + 4, last], [AT - 4, last])
        return f'[[edit]]\nkind = "ground"\narea = {area}\nlevel = "108 m"\n'

    folder.mkdir(exist_ok=True)
    pier = pier or f"point = {line([AT, 50])[0]}"
    edits = f"""
{road(-5, 40)}
{road(end, 125)}
[[edit]]
kind = "bridge"
name = "span"
line = {line([AT, 40], [AT, end])[:: -1 if turned else 1]}
width = "8 m"
low_chord = "{low_chord} m"
deck = "{deck} m"

[[edit]]
kind = "pier"
name = "bent"
width = "1 m"
{pier}
"""
    path = compound.write_model(folder, 10, angle, edits + more)
    path.write_text(f'units = "{units}"\n{path.read_text()}')
    return path
