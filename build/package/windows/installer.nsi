; Installs for the current user, so it needs no administrator. windows.sh defines VERSION, NUMBERS, FOLDER and OUTPUT.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh
!include WordFunc.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Drawbridge"

Name "Drawbridge"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Drawbridge"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
BrandingText "Drawbridge ${VERSION}"

VIProductVersion "${NUMBERS}.0"
VIAddVersionKey ProductName "Drawbridge"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileDescription "Drawbridge installer"
VIAddVersionKey FileVersion "${NUMBERS}"
VIAddVersionKey LegalCopyright "GPL-3.0-only"

!define MUI_ICON "${FOLDER}/drawbridge.ico"
!define MUI_UNICON "${FOLDER}/drawbridge.ico"
!define MUI_FINISHPAGE_RUN "$INSTDIR\drawbridge.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Drawbridge will be removed. Your connections, rules and audit log stay in $APPDATA\drawbridge."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Adds (+) or removes (-) the folder in the user's PATH. NSIS cuts long strings short, so a long PATH is left alone.
!macro EditPath SIGN
  ClearErrors
  ReadRegStr $0 HKCU Environment Path
  StrLen $1 "$0;$INSTDIR;;"
  ${If} ${Errors}
  ${OrIf} $1 >= ${NSIS_MAX_STRLEN}
    MessageBox MB_ICONINFORMATION "Your PATH is missing or very long, so it was left as it is. Drawbridge's folder is $INSTDIR." /SD IDOK
  ${Else}
    ${WordAdd} $0 ";" "${SIGN}$INSTDIR" $0
    WriteRegExpandStr HKCU Environment Path $0
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
  ${EndIf}
!macroend

Section
  SetOutPath $INSTDIR
  ; A client may be running the old version. Such a file cannot be overwritten, but it can be moved aside.
  System::Call "kernel32::GetTickCount() i .r0"
  Rename "$INSTDIR\drawbridge.exe" "$INSTDIR\drawbridge.$0.old"
  AllowSkipFiles off
  File "${FOLDER}/drawbridge.exe" "${FOLDER}/LICENSE.txt" "${FOLDER}/THIRD-PARTY-LICENSES.txt"
  Delete "$INSTDIR\drawbridge.*.old"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Drawbridge.lnk" "$INSTDIR\drawbridge.exe"

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Drawbridge"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\drawbridge.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
  !insertmacro EditPath +
SectionEnd

Section Uninstall
  ${Do}
    ClearErrors
    Delete "$INSTDIR\drawbridge.*.old"
    ${IfNot} ${Errors}
      Delete "$INSTDIR\drawbridge.exe"
      ${IfNot} ${Errors}
        ${Break}
      ${EndIf}
    ${EndIf}
    MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Drawbridge is still running. Close its window, and the MCP clients that use it." /SD IDCANCEL IDRETRY +2
    Abort
  ${Loop}
  Delete "$INSTDIR\LICENSE.txt"
  Delete "$INSTDIR\THIRD-PARTY-LICENSES.txt"
  Delete "$INSTDIR\uninstall.exe"
  RMDir $INSTDIR
  Delete "$SMPROGRAMS\Drawbridge.lnk"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro EditPath -
SectionEnd
