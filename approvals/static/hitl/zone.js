// Tells the server the browser's time zone, for the times and days that it writes itself.
(() => {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const secure = location.protocol === "https:" ? "; Secure" : "";
  if (zone) document.cookie = `hitl_zone=${zone}; Path=/; Max-Age=31536000; SameSite=Lax${secure}`;
})();
