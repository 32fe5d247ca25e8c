# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# Completion for every pmutrace-* program. Flags, and what each takes, are read from its --help.

# _pmutrace_offer WORD  Offer those lines of standard input that start with WORD.
# Names come from catalogs and the kernel, so they must not reach "compgen -W", which expands them.
_pmutrace_offer() {
	local name
	while IFS= read -r name; do
		[[ $name != "$1"* ]] || COMPREPLY+=("$name")
	done
}

# _pmutrace_names PROGRAM WORD KIND_PATTERN  Complete the last name of a list such as {a,b},c.
_pmutrace_names() {
	local list=${1%pmutrace-*}pmutrace-list last=${2##*[,\{\'\"]}
	local before=${2%"$last"} name='([[:alnum:]_.:/-]*)'
	local row="^\{\"name\":\"$name\"(,\"alias\":\"$name\")?,\"kind\":\"($3)\".*"
	# Bash replaces only what follows an open quote, or else the last colon or equals sign.
	local whole=$2 kept
	if [[ $whole == [\'\"]* ]]; then
		kept=${whole::1}
	else
		kept=${whole%"${whole##*["${COMP_WORDBREAKS//[^:=]/} "]}"}
	fi
	_pmutrace_offer "$last" < <("$list" --no-perf --json 2>/dev/null |
		sed -nE "s#$row#\1\n\3#p" | grep .)
	COMPREPLY=("${COMPREPLY[@]/#/"$before"}")
	COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

_pmutrace() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split program=$1 help takes i
	local events='hardware|software|tool|cache|pmu|vendor|tracepoint'
	_init_completion -s -n : || return
	__expand_tilde_by_ref program
	help=$("$program" --help 2>/dev/null) || return
	[[ $program != *pmutrace-record ]] || events=tracepoint

	if [[ ${help%%$'\n\n'*} == *CMD* ]]; then
		for ((i = 1; i < COMP_CWORD; i++)); do
			if [[ ${COMP_WORDS[i]} == -- ]]; then
				_command_offset $((i + 1))
				return
			fi
		done
	fi

	# A line for each spelling of each flag, with the word that stands for its value.
	local flags
	flags=$(sed -nE 's/^ {2,6}((-\w), )?(--?[[:alnum:]_-]+)( [^ ]+)?(  .*)?$/\2\4\n\3\4/p' <<<"$help" |
		grep '^-')
	takes=$(awk -v flag="$prev" '$1 == flag { print $2; exit }' <<<"$flags")
	if [[ ! $takes && $cur == -* ]]; then
		_pmutrace_offer "$cur" < <(cut -d' ' -f1 <<<"$flags")
		return
	fi
	# With no flag before it, the word is an operand, which the usage names.
	if [[ ! $takes ]]; then
		case ${help%%$'\n'*} in
		*VIEW*) ((cword > 1)) || takes=VIEW ;;
		*' EVENT...') takes=EVENT ;;
		*'[PATTERN]') takes=EVENT events+='|metric' ;;
		*'[NAME]...') takes=NAMES ;;
		*'[[--] CMD'*) takes=CMD ;;
		*CMD*) ;;
		*) takes=FILE ;;
		esac
	fi

	case $takes in
	EVENT | EVENTS | REF,MISS) _pmutrace_names "$program" "$cur" "$events" ;;
	PATTERN) _pmutrace_names "$program" "$cur" tracepoint ;;
	NAMES) _pmutrace_names "$program" "$cur" metric ;;
	VIEW) _pmutrace_offer "$cur" < <(sed -nE 's/^  ([a-z][a-z-]*)( [A-Z]+)?  .*/\1/p' <<<"$help") ;;
	CMD) _pmutrace_offer "$cur" < <(compgen -c -- "$cur") ;;
	USER) _pmutrace_offer "$cur" < <(compgen -u) ;;
	FILE | OUT | PATH) _filedir ;;
	DIR) _filedir -d ;;
	esac
}

# This file is installed under the name of each program.
complete -F _pmutrace "${BASH_SOURCE[0]##*/}"
