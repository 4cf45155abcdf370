/* The page's style and scripts, as NUL-terminated strings inside the command. */

    .section .rodata

    .globl html_page_style
html_page_style:
    .incbin "report/html/page/style.css"
    .byte 0

    .globl html_page_chart_library
html_page_chart_library:
    .incbin CHART_JS
    .byte 0

    .globl html_page_script
html_page_script:
    .incbin "report/html/page/run.js"
    .incbin "report/html/page/elements.js"
    .incbin "report/html/page/units.js"
    .incbin "report/html/page/span.js"
    .incbin "report/html/page/findings.js"
    .incbin "report/html/page/lines.js"
    .incbin "report/html/page/highlight.js"
    .incbin "report/html/page/source.js"
    .incbin "report/html/page/flame_tree.js"
    .incbin "report/html/page/flame.js"
    .incbin "report/html/page/charts.js"
    .incbin "report/html/page/memory.js"
    .incbin "report/html/page/lanes.js"
    .incbin "report/html/page/histograms.js"
    .incbin "report/html/page/sweep.js"
    .incbin "report/html/page/heat_maps.js"
    .incbin "report/html/page/tables.js"
    .incbin "report/html/page/summary.js"
    .incbin "report/html/page/main.js"
    .byte 0

    .section .note.GNU-stack, "", %progbits
