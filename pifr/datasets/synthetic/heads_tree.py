"""The demo set: a folder for each subject, listed by a manifest as a user's own images would be."""

from pifr.datasets.dataset import Annotation
from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.datasets.synthetic.shoot import Shoot
from pifr.datasets.true_landmarks import MANIFEST_FILE, write_marks

_LIGHTS = {"0": Light(), "1": Light(azimuth=45, elevation=20)}


def write_heads(shoot: Shoot) -> None:
    count = shoot.count(default=100, most=999)
    widest = 90 if shoot.every_view else 60

    def write_subject(subject: str) -> list[tuple[list[str], Annotation]]:
        person, rows = Person(f"heads/{subject}"), []
        for yaw in range(-widest, widest + 1, 15):
            # A new sitting for each pose, so that neither shirt nor expression links a probe to its gallery image.
            view = View(Sitting(person, str(yaw)), Camera(shoot.size, yaw))
            for name, light in _LIGHTS.items():
                path = f"{subject}/yaw{yaw:+03}_light{name}.png"
                shoot.save(view.image(light, name), path)
                test_split = "probe" if yaw else "gallery" if name == "0" else "unused"
                split = "train" if int(subject) <= count // 2 else test_split
                rows.append(([path, subject, str(yaw), name, split], Annotation(view.points, view.box)))
        return rows

    subjects = [f"{number:03}" for number in range(1, count + 1)]
    rows = [row for own_rows in shoot.each(write_subject, subjects) for row in own_rows]
    lines = ["path,subject,pose,light,split", *(",".join(cells) for cells, _ in rows), ""]
    (shoot.folder / MANIFEST_FILE).write_text("\n".join(lines), "utf-8")
    if shoot.landmarks:
        write_marks(shoot.folder, {cells[0]: annotation for cells, annotation in rows})
