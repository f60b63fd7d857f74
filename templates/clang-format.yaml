# The style of --format, and of the support headers.
BasedOnStyle: Google
ColumnLimit: 100
AlignAfterOpenBracket: AlwaysBreak
AlignOperands: DontAlign
AlignTrailingComments: false
AllowShortFunctionsOnASingleLine: Empty
AllowShortIfStatementsOnASingleLine: Never
BinPackParameters: false
DerivePointerAlignment: false
LineEnding: LF
ReflowComments: false # A schema stays on one line, where grep finds it.
SortIncludes: Never
SpacesBeforeTrailingComments: 1
