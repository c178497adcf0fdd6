"""Help that sets a command's many options under headings."""

import click

_GROUPS = {
    "Your data": "data fetch dataset pattern exclude pairs held_out",
    "What to run": "method methods model networks grid protocol row split column settings plugin seed",
    "The method's parameters": "dimensions subspaces regions pfd encoders hidden outputs iterations variant target "
    "penalty strength literal true_poses method_parameters",
    "Faces": "annotations use detector sheets models models_folder",
    "Features": "extractor parameters frame crop size mirror flip low_resolution yaw device features embeddings "
    "scaling channels",
    "The split and the gallery": "gallery repeats train_share split_seed split_file keep_together combine open_set "
    "shared_subjects",
    "The table": "metrics by pool_sides bins output_format title labels counts",
    "Files to write": "output replace save_protocol",
}
_OTHERS = "General"


class GroupedHelp(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading_of = {name: heading for heading, names in _GROUPS.items() for name in names.split()}
        records: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (*_GROUPS, _OTHERS)}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                records[heading_of.get(option.name or "", _OTHERS)].append(record)
        for heading in filter(records.get, records):
            with formatter.section(heading):
                formatter.write_dl(records[heading])
