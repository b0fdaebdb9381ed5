<!-- A Windows service, through WinSW 2. Put this file in C:\cellwatch, beside WinSW renamed to cellwatch-service.exe. -->
<service>
  <id>cellwatch</id>
  <name>cellwatch</name>
  <description>Superheat stability monitor for aluminium electrolysis cells</description>
  <executable>%BASE%\venv\Scripts\python.exe</executable>
  <arguments>-m cellwatch run</arguments>
  <workingdirectory>%BASE%\data</workingdirectory>
  <env name="PYTHONUTF8" value="1"/>
  <serviceaccount>
    <domain>NT AUTHORITY</domain>
    <user>LocalService</user>
  </serviceaccount>
  <startmode>Automatic</startmode>
  <onfailure action="restart" delay="5 sec"/>
  <stoptimeout>30 sec</stoptimeout>
  <logpath>%BASE%\data\logs</logpath>
  <log mode="roll-by-size">
    <sizeThreshold>10240</sizeThreshold>
    <keepFiles>8</keepFiles>
  </log>
</service>
