rule record_settings:
    """Write a job's settings. Older ones go, so that a change back is a change too."""
    output:
        folder.settings("{job}", "{digest}"),
    log:
        folder.settings("{job}", "{digest}").with_suffix(".log"),
    priority: EARLY
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=10,
        runtime=1,
    params:
        text=planned(lambda study, wildcards: study.jobs[wildcards.job].settings),
    message:
        "Recording the settings of {wildcards.study}: {wildcards.job}"
    shell:
        """
        exec 2>{log:q}
        file={output:q}
        rm -f "${{file%/*}}"/????????????????{{,_*}}.json
        printf '%s\\n' {params.text:q} >"$file.part"
        mv "$file.part" "$file"
        """
