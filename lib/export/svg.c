// SPDX-License-Identifier: MIT
/* A flame graph as one SVG file. It is whole without its script, which adds zoom and search. */
#include <inttypes.h>

#include "export/calltree.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define HEADER 56
#define LETTER 7
/* Horizontal places are in thousandths of a pixel. */
#define FINE 1000
#define SPAN ((uint64_t)(WIDTH - 2 * MARGIN) * FINE)
#define NARROWEST (FINE / 10)
/* In a comparison: every channel of an unchanged call, and the others of the most changed. */
#define NEUTRAL 0xee
#define DEEPEST 0x55

static const char style[] =
	"<style>text{font:11.6px monospace;fill:#111}#title{font:bold 16px sans-serif}"
	"#about,#search{font:12px sans-serif;fill:#555}#search{text-anchor:end;cursor:pointer}"
	"#calls g{cursor:pointer}#calls g:hover rect{stroke:#111}.inlined text{font-style:italic}"
	".inlined rect{fill-opacity:.55}.found rect{fill:#d580ff}</style>\n";

/* Names are only ever read from and written to text nodes. */
static const char script[] =
	"<script><![CDATA[\n"
	"const calls=[...document.querySelectorAll('#calls g')].map(g=>{\n"
	" const [title,rect,text]=g.children,at=k=>+rect.getAttribute(k);\n"
	" const name=title.textContent.slice(0,title.textContent.lastIndexOf('\\n'));\n"
	" return {g,rect,text,name,x:at('x'),y:at('y'),w:at('width')}});\n"
	"const all=calls[0],search=document.getElementById('search');\n"
	"function zoom(to){for(const c of calls){\n"
	" const from=Math.max(c.x,to.x),k=all.w/to.w,over=Math.min(c.x+c.w,to.x+to.w)-from;\n"
	" const x=all.x+(from-to.x)*k,w=over*k,fit=Math.floor((w-4)/7),letters=[...c.name];\n"
	" c.g.style.display=over>.01?'':'none';if(over<=.01)continue;\n"
	" c.rect.setAttribute('x',x);c.rect.setAttribute('width',w);c.text.setAttribute('x',x+3);\n"
	" c.text.textContent=letters.length<=fit?c.name:fit<3?'':letters.slice(0,fit-1).join('')+'\\u2026'}}\n"
	"function find(word){let sum=0,end=0;for(const c of calls){\n"
	" const hit=!!word&&c.name.includes(word);c.g.classList.toggle('found',hit);\n"
	" if(hit&&c.x>=end-.01){sum+=c.w;end=c.x+c.w}}\n"
	" search.textContent=word?word+': '+(100*sum/all.w).toFixed(1)+'%':'Search'}\n"
	"for(const c of calls)c.g.onclick=()=>zoom(c);\n"
	"search.textContent='Search';search.onclick=()=>find(prompt('Part of a name'));\n"
	"]]></script>\n";

/* The darkest colour of each category, and how much a name may add to each channel. */
static const struct {
	uint8_t least[3], range[3];
} palettes[PT_CATEGORY_COUNT] = {
	[PT_CATEGORY_RUNNABLE] = { { 160, 205, 235 } },
	[PT_CATEGORY_SLEEPING] = { { 150, 160, 200 } },
	[PT_CATEGORY_USER] = { { 240, 185, 60 }, { 15, 40, 50 } },
	[PT_CATEGORY_KERNEL] = { { 235, 115, 60 }, { 20, 35, 35 } },
	[PT_CATEGORY_JIT] = { { 110, 195, 100 }, { 45, 30, 40 } },
	[PT_CATEGORY_OTHER] = { { 195, 200, 208 }, { 20, 20, 20 } },
};

struct graph {
	struct pt_export *out;
	struct pt_text *text;
	struct pt_calltree tree;
	uint64_t total;
	uint64_t largest_change; /* of any call's own weight from the baseline */
	uint32_t unit;
	uint32_t rows;
};

/* At most that many characters, as XML text. XML has no form at all for most control codes. */
static void add_text(struct pt_text *text, const char *bytes, size_t size, size_t letters)
{
	for (size_t at = 0; at < size && letters; letters--) {
		size_t length = pt_utf8_length(bytes + at, size - at);
		uint8_t first = bytes[at];
		bool non_character = length == 3 && !memcmp(bytes + at, "\xef\xbf", 2) &&
				     (uint8_t)bytes[at + 2] >= 0xbe;

		if (!length || non_character || (first < ' ' && first != '\n'))
			pt_text_puts(text, PT_UTF8_REPLACEMENT);
		else if (first == '<' || first == '>' || first == '&')
			pt_text_puts(text, first == '<' ? "&lt;" : first == '>' ? "&gt;" : "&amp;");
		else
			pt_text_add(text, bytes + at, length);
		at += length ?: 1;
	}
}

static void add_string(struct pt_text *text, const char *string)
{
	add_text(text, string, strlen(string), SIZE_MAX);
}

static void add_label(struct pt_text *text, const char *name, uint64_t width)
{
	size_t fit = width / FINE > 4 ? (width / FINE - 4) / LETTER : 0, letters = 0;
	size_t size = strlen(name);

	for (size_t at = 0; at < size && letters <= fit; letters++)
		at += pt_utf8_length(name + at, size - at) ?: 1;
	if (letters <= fit) {
		add_string(text, name);
	} else if (fit >= 3) {
		add_text(text, name, size, fit - 1);
		pt_text_puts(text, "\xe2\x80\xa6");
	}
}

static void add_fixed(struct pt_text *text, uint64_t value, unsigned int decimals)
{
	pt_json_fixed(&(struct pt_json){ .text = text }, PT_MIN(value, INT64_MAX), decimals);
}

static void add_weight(struct graph *graph, uint64_t weight)
{
	if (graph->unit == PMUTRACE_WEIGHT_CPU_NS || graph->unit == PMUTRACE_WEIGHT_NS) {
		add_fixed(graph->text, weight / 1000, 3);
		pt_text_puts(graph->text, " ms");
	} else if (graph->out->flags & PMUTRACE_EXPORT_UNWEIGHTED) {
		pt_text_printf(graph->text, "%" PRIu64 " samples", weight);
	} else {
		pt_text_printf(graph->text, "%" PRIu64 " %s", weight,
			       graph->unit == PMUTRACE_WEIGHT_BYTES ? "bytes" : "events");
	}
}

/* It follows from the name alone, so that a function looks the same in every graph. */
static void add_colour(struct pt_text *text, const char *name, uint8_t category)
{
	uint32_t hash = 0;

	while (*name)
		hash = hash * 31 + (uint8_t)*name++;
	for (int i = 0; i < 3; i++)
		pt_text_printf(text, "%02x",
			       palettes[category].least[i] +
				       palettes[category].range[i] * (hash % 61) / 60);
}

static uint64_t change_of(const struct pt_call *call)
{
	return PT_MAX(call->self, call->self_before) - PT_MIN(call->self, call->self_before);
}

/* Red where a call's own weight grew and blue where it shrank, the deeper the more it did. */
static void add_change_colour(const struct graph *graph, const struct pt_call *call)
{
	unsigned int pale = NEUTRAL - pt_mul_div(change_of(call), NEUTRAL - DEEPEST,
						 graph->largest_change ?: 1);
	bool grew = call->self > call->self_before;

	pt_text_printf(graph->text, "%02x%02x%02x", grew ? NEUTRAL : pale, pale,
		       grew ? pale : NEUTRAL);
}

static uint64_t place(const struct graph *graph, uint64_t weight)
{
	return graph->total ? pt_mul_div(PT_MIN(weight, graph->total), SPAN, graph->total) : 0;
}

static void draw_call(struct graph *graph, const struct pt_call *call, uint64_t before)
{
	const char *name = pt_call_name(&graph->tree, call);
	uint64_t x = (uint64_t)MARGIN * FINE + place(graph, before);
	uint64_t width = call->depth ? place(graph, call->total) : SPAN;
	uint64_t y = HEADER + (uint64_t)(graph->rows - 1 - call->depth) * ROW;
	struct pt_text *text = graph->text;

	pt_text_puts(text, call->inlined ? "<g class=\"inlined\"><title>" : "<g><title>");
	add_string(text, name);
	pt_text_putc(text, '\n');
	add_weight(graph, call->total);
	pt_text_puts(text, ", ");
	add_fixed(text, (pt_mul_div(width, 20000, SPAN) + 1) / 2, 2);
	pt_text_puts(text, call->inlined ? "%, inlined" : "%");
	if (graph->out->baseline.profile) {
		pt_text_puts(text, "; before: ");
		add_weight(graph, call->total_before);
	}
	pt_text_puts(text, "</title><rect x=\"");
	add_fixed(text, x, 3);
	pt_text_printf(text, "\" y=\"%" PRIu64 "\" width=\"", y);
	add_fixed(text, width, 3);
	pt_text_printf(text, "\" height=\"%d\" rx=\"2\" fill=\"#", ROW - 1);
	if (graph->out->baseline.profile)
		add_change_colour(graph, call);
	else
		add_colour(text, name, call->category);
	pt_text_printf(text, "\"/><text x=\"%" PRIu64 "\" y=\"%" PRIu64 "\">", x / FINE + 3,
		       y + 12);
	add_label(text, name, width);
	pt_text_puts(text, "</text></g>\n");
	pt_export_drain(graph->out);
}

static bool visible(const struct graph *graph, const struct pt_call *call)
{
	return !call->depth || place(graph, call->total) >= NARROWEST;
}

static void draw_calls(struct graph *graph)
{
	/* By depth: the weight that lies to the left of the next call. */
	PT_AUTOFREE uint64_t *before = calloc(graph->rows + 1, sizeof(*before));
	uint32_t at = 0;

	if (!pt_export_got(graph->out, before))
		return;
	do {
		const struct pt_call *call = &graph->tree.calls.items[at];
		bool shown = visible(graph, call);

		if (shown) {
			draw_call(graph, call, before[call->depth]);
			before[call->depth + 1] = before[call->depth];
		}
		before[call->depth] = pt_add_weights(before[call->depth], call->total);
		at = pt_calltree_next(&graph->tree, at, shown);
	} while (at);
}

static void draw_header(struct graph *graph)
{
	const struct pt_export *out = graph->out;
	uint64_t height = HEADER + (uint64_t)graph->rows * ROW + MARGIN;
	struct pt_text *text = graph->text;
	const char *between = "";

	pt_text_printf(text,
		       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu64
		       "\" viewBox=\"0 0 %d %" PRIu64 "\">\n%s"
		       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		       "<text id=\"title\" x=\"%d\" y=\"24\">",
		       WIDTH, height, WIDTH, height, style, MARGIN);
	add_string(text, out->title);
	if (out->view.events.count) {
		pt_text_puts(text, ": ");
		add_string(text, out->view.events.items[0].name);
	}
	pt_text_printf(text, "</text>\n<text id=\"about\" x=\"%d\" y=\"43\"><title>", MARGIN);
	add_string(text, out->summary);
	pt_text_puts(text, "</title>");
	if (out->baseline.profile) {
		pt_text_puts(text, "Widths are after; red grew and blue shrank. In all, before: ");
		add_weight(graph, graph->tree.calls.items[0].total_before);
		pt_text_puts(text, ", after: ");
		add_weight(graph, graph->total);
	}
	/* The counts are shown, and their causes and remedies are left to the tooltip. */
	for (const char *line = out->summary; *line; line = strchr(line, '\n') + 1) {
		if (*line < '0' || *line > '9' || out->baseline.profile)
			continue;
		pt_text_puts(text, between);
		add_text(text, line, strcspn(line, ":\n"), SIZE_MAX);
		between = ", ";
	}
	pt_text_printf(text, "</text>\n<text id=\"search\" x=\"%d\" y=\"24\"/>\n", WIDTH - MARGIN);
}

void pt_write_svg(struct pt_export *out)
{
	struct graph graph = { .out = out, .text = &out->text };

	if (pt_calltree_build(&graph.tree, out, true)) {
		graph.total = graph.tree.calls.items[0].total;
		graph.unit = out->view.events.count ? pt_export_unit(out, 0) : 0;
		pt_vec_for_each (call, &graph.tree.calls) {
			if (!visible(&graph, call))
				continue;
			graph.rows = PT_MAX(graph.rows, call->depth + 1);
			graph.largest_change = PT_MAX(graph.largest_change, change_of(call));
		}
		draw_header(&graph);
		pt_text_puts(graph.text, "<g id=\"calls\">\n");
		draw_calls(&graph);
		pt_text_printf(graph.text, "</g>\n%s</svg>\n", script);
	}
	pt_calltree_free(&graph.tree);
}
